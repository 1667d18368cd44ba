package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// TempPrefix begins the name of a local file that is being written, or whose writer was killed.
const TempPrefix = ".headrace-writing-"

// disk writes under a hidden name and then renames, so a killed process never
// leaves part of a file under its real name. It does not wait for the device:
// callers that must survive a power cut use Sync.
type disk struct{}

func diskError(loc string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return fmt.Errorf("%s: %w", loc, ErrNotFound)
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return fmt.Errorf("%s: %w", loc, ErrDenied)
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		switch errno {
		case syscall.EIO, syscall.ESTALE, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.ETIMEDOUT:
			return fmt.Errorf("%s: %w: %w", loc, ErrUnavailable, errno)
		}
		err = errno
	}
	return fmt.Errorf("%s: %w", loc, err)
}

// versionGone turns "not found" into "changed" for a read of one version.
func versionGone(obj Object, err error) error {
	if obj.Version != "" && errors.Is(err, ErrNotFound) {
		return fmt.Errorf("%w: it has %w", err, ErrChanged)
	}
	return err
}

func diskObject(loc string, info fs.FileInfo) Object {
	return Object{
		Location: loc,
		Size:     info.Size(),
		Modified: info.ModTime().UTC(),
		Version:  strconv.FormatInt(info.ModTime().UnixNano(), 36) + "-" + strconv.FormatInt(info.Size(), 36),
	}
}

func regular(loc string, info fs.FileInfo) (Object, error) {
	if !info.Mode().IsRegular() {
		return Object{}, fmt.Errorf("%s: %w: it is not a regular file", loc, ErrNotFound)
	}
	return diskObject(loc, info), nil
}

func (disk) Stat(_ context.Context, loc string) (Object, error) {
	info, err := os.Stat(loc)
	if err != nil {
		return Object{}, diskError(loc, err)
	}
	return regular(loc, info)
}

// file reads one version of a local file.
type file struct {
	f   *os.File
	obj Object
}

func openFile(want Object) (*file, error) {
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	f, err := os.OpenFile(want.Location, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, versionGone(want, diskError(want.Location, err))
	}
	r := &file{f: f, obj: want}
	if r.obj, err = r.current(); err != nil {
		f.Close()
		return nil, err
	}
	return r, nil
}

func (r *file) current() (Object, error) {
	info, err := r.f.Stat()
	if err != nil {
		return Object{}, diskError(r.obj.Location, err)
	}
	obj, err := regular(r.obj.Location, info)
	if err == nil && r.obj.Version != "" && obj.Version != r.obj.Version {
		err = fmt.Errorf("%s: %w", obj.Location, ErrChanged)
	}
	return obj, versionGone(r.obj, err)
}

// ReadAt checks the version after reading, because a file can be rewritten in place.
func (r *file) ReadAt(p []byte, off int64) (int, error) {
	n, err := r.f.ReadAt(p, off)
	if err != nil && err != io.EOF {
		return n, diskError(r.obj.Location, err)
	}
	if _, err := r.current(); err != nil {
		return 0, err
	}
	return n, err
}

func (r *file) Close() error   { return r.f.Close() }
func (r *file) Object() Object { return r.obj }

type fileBody struct {
	io.Reader
	*file
}

func (disk) Get(ctx context.Context, obj Object, off, n int64) (io.ReadCloser, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	f, err := openFile(obj)
	if err != nil {
		return nil, err
	}
	if rest := max(f.obj.Size-off, 0); n < 0 || n > rest {
		n = rest
	}
	return fileBody{io.NewSectionReader(f, off, n), f}, nil
}

// inFolder runs op, making loc's folder if that is what op lacks. It loops
// because a concurrent Prune may remove the folder again.
func inFolder(loc string, op func() error) error {
	err := op()
	for try := 0; try < 8 && errors.Is(err, fs.ErrNotExist); try++ {
		if err = os.MkdirAll(filepath.Dir(loc), 0o777); err == nil {
			err = op()
		}
	}
	if errors.Is(err, syscall.ENOTDIR) {
		return errors.New("a file stands where a folder of this path should be")
	}
	return err
}

type diskWriter struct {
	f     *os.File
	loc   string
	place func(temp, loc string) error
	err   error
	done  bool
}

func newDiskWriter(ctx context.Context, loc string, place func(temp, loc string) error) (*diskWriter, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	w := &diskWriter{loc: loc, place: place}
	temp := filepath.Join(filepath.Dir(loc), TempPrefix+rand.Text())
	err := inFolder(loc, func() (err error) {
		w.f, err = os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		return err
	})
	return w, diskError(loc, err)
}

func (w *diskWriter) Write(p []byte) (int, error) {
	if w.err != nil {
		return 0, w.err
	}
	n, err := w.f.Write(p)
	w.err = diskError(w.loc, err)
	return n, w.err
}

func (w *diskWriter) Close() error {
	if w.done {
		return w.err
	}
	w.done = true
	err := w.f.Close()
	if w.err == nil {
		if err == nil {
			err = w.place(w.f.Name(), w.loc)
		}
		w.err = diskError(w.loc, err)
	}
	if w.err != nil {
		_ = os.Remove(w.f.Name())
	}
	return w.err
}

var errAborted = errors.New("the write was aborted")

func (w *diskWriter) Abort() {
	if !w.done {
		w.err = errAborted
		w.Close()
	}
}

func (disk) Create(ctx context.Context, loc string) (Writer, error) {
	w, err := newDiskWriter(ctx, loc, os.Rename)
	if err != nil {
		return nil, err
	}
	return w, nil
}

func putFile(ctx context.Context, loc string, data []byte, place func(temp, loc string) error) error {
	w, err := newDiskWriter(ctx, loc, place)
	if err != nil {
		return err
	}
	_, _ = w.Write(data) // Close reports a failure.
	return w.Close()
}

func (disk) Put(ctx context.Context, loc string, data []byte) error {
	return putFile(ctx, loc, data, os.Rename)
}

func (disk) PutIfAbsent(ctx context.Context, loc string, data []byte) error {
	return putFile(ctx, loc, data, link)
}

// link is the exclusive, all-or-nothing create that NFS has too.
func link(temp, loc string) error {
	switch err := os.Link(temp, loc); {
	case errors.Is(err, fs.ErrExist):
		return ErrExists
	case errors.Is(err, syscall.EPERM), errors.Is(err, errors.ErrUnsupported):
		return errors.New("this file system has no hard links, which conditional writes need")
	case err != nil:
		return err
	}
	_ = os.Remove(temp)
	return nil
}

func (disk) Move(_ context.Context, from, to string) error {
	if _, err := os.Lstat(from); err != nil {
		return diskError(from, err)
	}
	return diskError(to, inFolder(to, func() error { return os.Rename(from, to) }))
}

func (disk) Delete(_ context.Context, loc string) error {
	if err := diskError(loc, os.Remove(loc)); !errors.Is(err, ErrNotFound) {
		return err
	}
	return nil
}
