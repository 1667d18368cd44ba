// Package python carries the Python SDK and worker inside the binary, so that
// an interpreter needs only pyarrow and NumPy.
package python

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

//go:embed headrace/*.py headrace/py.typed
var sdk embed.FS

// bootstrap takes the SDK's folder, then the function's import paths. Images often set
// PYTHONDONTWRITEBYTECODE, which would have every worker compile the SDK again.
const bootstrap = `import gc, sys
gc.disable()
if sys.version_info < (3, 14):
    sys.exit(f"{sys.executable} is Python {sys.version.split()[0]}, and functions need 3.14 or later: name another in HEADRACE_PYTHON")
sys.path[:] = [sys.argv.pop(1), *sys.argv[1:], *filter(None, sys.path)]
try:
    import numpy, pyarrow
    unwritten, sys.dont_write_bytecode = sys.dont_write_bytecode, False
    from headrace._worker import main
    sys.dont_write_bytecode = unwritten
except ModuleNotFoundError as error:
    sys.exit(f"{sys.executable} has no {error.name}: install numpy and pyarrow there, or name another Python in HEADRACE_PYTHON")
main()`

// WorkerArgs returns the interpreter's arguments for a worker.
func WorkerArgs(importPaths []string) ([]string, error) {
	dir, err := Dir()
	if err != nil {
		return nil, err
	}
	return append([]string{"-u", "-c", bootstrap, dir}, importPaths...), nil
}

// Dir returns a folder that holds the package. It is named by its contents and
// kept between runs, so that Python compiles it only once.
var Dir = sync.OnceValues(func() (string, error) {
	digest := sha256.New()
	err := fs.WalkDir(sdk, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := sdk.ReadFile(path)
		digest.Write(fmt.Appendf(nil, "%s %d\n%s", path, len(content), content))
		return err
	})
	if err != nil {
		return "", err
	}
	name := fmt.Sprintf("sdk-%x", digest.Sum(nil)[:12])
	cache, err := os.UserCacheDir()
	if err == nil {
		dir := filepath.Join(cache, "headrace", "sdk", name)
		if err = unpack(dir); err == nil {
			return dir, nil
		}
	}
	// A container's user may have no home to write to.
	dir := filepath.Join(os.TempDir(), fmt.Sprintf("headrace-%d", os.Getuid()), name)
	if tempErr := unpack(dir); tempErr != nil {
		return "", fmt.Errorf("unpacking the Python SDK: %w", errors.Join(err, tempErr))
	}
	return dir, nil
})

func unpack(dir string) error {
	parent := filepath.Dir(dir)
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return err
	}
	info, err := os.Lstat(parent)
	if err != nil {
		return err
	}
	if int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
		return fmt.Errorf("%s belongs to another user", parent)
	}
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	temp, err := os.MkdirTemp(parent, "unpacking-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(temp) }()
	if err := os.CopyFS(temp, sdk); err != nil {
		return err
	}
	// Losing the race to another process leaves the same files in place.
	if err := os.Rename(temp, dir); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
