package artifact

import (
	"archive/tar"
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Limits bound what an archive may hold.
type Limits struct {
	Bytes int64
	Files int
}

func (l Limits) check(bytes int64, files int) error {
	if bytes > l.Bytes || files > l.Files {
		return fmt.Errorf("it holds more than %d MiB or %d files", l.Bytes>>20, l.Files)
	}
	return nil
}

// Selection says which of a folder's files are packed.
type Selection struct {
	// All packs everything. Otherwise ignored files, secrets, caches and virtual environments are left out.
	All bool
	// Keep names files, by clean paths relative to the folder, that are packed even if they are ignored or
	// linked from elsewhere, such as a compiled program.
	Keep []string
	// Omit, if set, leaves out further files and folders. It is given paths under the folder as that was named.
	Omit func(path string) bool
}

// Folder is the list of files that make up an archive.
type Folder struct {
	root    string
	headers []*tar.Header
}

// Scan lists the files of dir that an archive of it holds.
func Scan(dir string, selection Selection, limits Limits) (*Folder, error) {
	root, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	if root, err = filepath.Abs(root); err != nil {
		return nil, err
	}
	s := scanner{root: root, named: dir, selection: selection, limits: limits}
	var rs rules
	if !selection.All {
		if rs, err = inherited(root); err != nil {
			return nil, err
		}
	}
	if err := s.walk(".", rs); err != nil {
		return nil, err
	}
	for _, name := range selection.Keep {
		if filepath.IsLocal(name) && exists(filepath.Join(root, name)) {
			if err := s.add(name, os.Stat); err != nil {
				return nil, err
			}
		}
	}
	return &s.Folder, nil
}

type scanner struct {
	Folder
	named     string
	selection Selection
	limits    Limits
	bytes     int64
}

func (s *scanner) walk(dir string, rs rules) error {
	entries, err := os.ReadDir(filepath.Join(s.root, dir))
	if err != nil {
		return err
	}
	if !s.selection.All {
		if rs, err = rs.with(filepath.Join(s.root, dir)); err != nil {
			return err
		}
	}
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		switch {
		case s.omits(name, entry, rs):
		case entry.IsDir():
			err = s.walk(name, rs)
		case !slices.Contains(s.selection.Keep, name):
			err = s.add(name, os.Lstat)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *scanner) omits(name string, entry fs.DirEntry, rs rules) bool {
	if s.selection.All {
		return false
	}
	path := filepath.Join(s.root, name)
	return alwaysIgnored.ignore(path, entry.IsDir()) || rs.ignore(path, entry.IsDir()) ||
		(!entry.Type().IsRegular() && isEnvironment(path)) ||
		(s.selection.Omit != nil && s.selection.Omit(filepath.Join(s.named, name)))
}

// add lists one file. Owners, times and all of the mode but "executable" are dropped, so that two checkouts agree.
func (s *scanner) add(name string, stat func(string) (fs.FileInfo, error)) error {
	path := filepath.Join(s.root, name)
	info, err := stat(path)
	if err != nil {
		return err
	}
	header := &tar.Header{Name: name, Mode: 0o644}
	switch {
	case info.Mode().IsRegular():
		header.Typeflag, header.Size = tar.TypeReg, info.Size()
		if info.Mode()&0o100 != 0 {
			header.Mode = 0o755
		}
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := filepath.EvalSymlinks(path)
		if err != nil {
			return nil // A dangling link, such as an editor's lock, has no content.
		}
		if inside, _ := filepath.Rel(s.root, target); !filepath.IsLocal(inside) {
			return fmt.Errorf("the link %s points outside the folder; copy its target in, or list the link in %s", name, IgnoreFile)
		}
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = filepath.Rel(filepath.Dir(path), target); err != nil {
			return err
		}
	default:
		return nil // Nor do sockets and pipes.
	}
	s.headers = append(s.headers, header)
	s.bytes += header.Size
	if err := s.limits.check(s.bytes, len(s.headers)); err != nil {
		return fmt.Errorf("%w; list data in %s, and give weights and dictionaries as the Function's files", err, IgnoreFile)
	}
	return nil
}

// Pack writes the archive to w, and returns its SHA-256 in hexadecimal.
func (f *Folder) Pack(w io.Writer) (string, error) {
	digest := sha256.New()
	buffered := bufio.NewWriterSize(io.MultiWriter(w, digest), 256<<10)
	archive := tar.NewWriter(buffered)
	for _, header := range f.headers {
		if err := f.packFile(archive, header); err != nil {
			return "", fmt.Errorf("packing %s: %w", header.Name, err)
		}
	}
	if err := archive.Close(); err != nil {
		return "", err
	}
	if err := buffered.Flush(); err != nil {
		return "", err
	}
	return hex.EncodeToString(digest.Sum(nil)), nil
}

func (f *Folder) packFile(archive *tar.Writer, header *tar.Header) error {
	if err := archive.WriteHeader(header); err != nil || header.Typeflag != tar.TypeReg {
		return err
	}
	file, err := os.Open(filepath.Join(f.root, header.Name))
	if err != nil {
		return err
	}
	defer file.Close()
	// A log in the folder may have grown since the scan.
	if _, err = io.CopyN(archive, file, header.Size); errors.Is(err, io.EOF) {
		return errors.New("it shrank while it was being read")
	}
	return err
}
