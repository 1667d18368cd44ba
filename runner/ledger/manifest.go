package ledger

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"headrace.dev/headrace/store"
)

// manifest says what a sink holds. Creating it is the moment of publishing:
// anyone who finds it can carry it out. Generation 0 stands for an unused sink.
type manifest struct {
	Generation  int     `json:"generation"`
	Owner       string  `json:"owner"`
	Run         string  `json:"run"`
	Phases      []Phase `json:"phases"`
	Incremental bool    `json:"incremental"`
	// Workspace is empty for the default, so that a sink can be moved.
	Workspace string     `json:"workspace,omitempty"`
	Files     []sinkFile `json:"files"`
	// Drop names the files of the manifest before that this one supersedes.
	Drop []string `json:"drop,omitempty"`
}

type sinkFile struct {
	Name string `json:"name"`
	// From is where the file was written, relative to the workspace.
	From string `json:"from"`
	Size int64  `json:"size"`
}

func (m *manifest) root(l *Ledger) string { return cmp.Or(m.Workspace, l.home) }

// without returns the names of m's files that next does not have.
func (m *manifest) without(next *manifest) (names []string) {
	kept := make(map[string]bool, len(next.Files))
	for _, f := range next.Files {
		kept[f.Name] = true
	}
	for _, f := range m.Files {
		if !kept[f.Name] {
			names = append(names, f.Name)
		}
	}
	return names
}

func (l *Ledger) publishedRun(m *manifest) *Run {
	return l.newRun(header{Generation: m.Generation, ID: m.Run, Phases: m.Phases, Incremental: m.Incremental})
}

func (l *Ledger) manifestAt(generation int) string { return l.home + "manifests/" + padded(generation) }

func (l *Ledger) generations(ctx context.Context) (generations []int, err error) {
	locations, err := l.records(ctx, l.home+"manifests/")
	for _, loc := range locations {
		if n, err := strconv.Atoi(path.Base(loc)); err == nil {
			generations = append(generations, n)
		}
	}
	return generations, err
}

func (l *Ledger) latestGeneration(ctx context.Context) (int, error) {
	for before := -1; ; {
		generations, err := l.generations(ctx)
		latest := slices.Max(append(generations, 0))
		// A listing on disk is no snapshot: it can miss both a manifest and the one that replaces it.
		if err != nil || latest == before || !store.IsLocal(l.home) {
			return latest, err
		}
		before = latest
	}
}

func (l *Ledger) latestManifest(ctx context.Context) (*manifest, error) {
	for before := 0; ; {
		generation, err := l.latestGeneration(ctx)
		if err != nil || generation == 0 {
			return &manifest{}, err
		}
		m, err := read[*manifest](ctx, l.store, l.manifestAt(generation))
		if !errors.Is(err, store.ErrNotFound) || generation == before {
			return m, err
		}
		before = generation
	}
}

// settle makes the sink match the latest manifest, starting from m, and returns
// that manifest and the sink's files.
//
// A process may be frozen at any point, and act long after m was superseded.
// Nothing it can do then loses a row, since names are never reused and a file
// that is dropped is never wanted again. It can misplace _SUCCESS, so it looks
// for a later manifest afterwards, and carries that one out too.
func (l *Ledger) settle(ctx context.Context, m *manifest) (*manifest, inventory, error) {
	for {
		// Old manifests are deleted, so a late publisher can create one afresh. The generation exposes it.
		var output inventory
		var generation int
		err := l.together(ctx,
			func() (err error) { output, err = l.listSink(ctx); return err },
			func() (err error) { generation, err = l.latestGeneration(ctx); return err },
		)
		if err == nil && generation == m.Generation && !l.matches(m, output) {
			err = l.apply(ctx, m, output)
		}
		if err == nil && generation == m.Generation {
			generation, err = l.latestGeneration(ctx)
		}
		if err != nil || generation == m.Generation {
			return m, output, err
		}
		next, err := l.latestManifest(ctx)
		if err != nil {
			return nil, nil, err
		}
		// A copy that was under way may have landed after its file was dropped.
		if next.Generation > m.Generation {
			next.Drop = append(next.Drop, m.without(next)...)
		}
		m = next
	}
}

// matches reports whether m has been carried out.
func (l *Ledger) matches(m *manifest, output inventory) bool {
	return l.sink == "" || m.Generation == 0 || output.has(successName) && !slices.ContainsFunc(m.Drop, output.has) &&
		!slices.ContainsFunc(m.Files, func(f sinkFile) bool { return !output.has(f.Name) })
}

// apply carries out what is left of m, and updates output to match.
func (l *Ledger) apply(ctx context.Context, m *manifest, output inventory) error {
	moves := slices.DeleteFunc(slices.Clone(m.Files), func(f sinkFile) bool { return output.has(f.Name) })
	drops := slices.DeleteFunc(slices.Clone(m.Drop), func(name string) bool { return !output.has(name) })
	if output.has(successName) {
		if err := l.store.Delete(ctx, l.sink+successName); err != nil {
			return err
		}
		delete(output, successName)
	}

	var mu sync.Mutex
	whole := true
	err := l.each(ctx, len(moves), func(i int) error {
		f, there := moves[i], true
		err := l.store.Move(ctx, m.root(l)+f.From, l.sink+f.Name)
		if errors.Is(err, store.ErrNotFound) {
			there, err = l.exists(ctx, l.sink+f.Name)
		}
		mu.Lock()
		defer mu.Unlock()
		if whole = whole && there; there {
			output[f.Name] = f.Size
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := l.deleteAll(ctx, l.sink, drops); err != nil {
		return err
	}
	folders := map[string]bool{}
	for _, name := range drops {
		delete(output, name)
		if top, _, nested := strings.Cut(name, "/"); nested && !folders[top] {
			folders[top] = true
			store.Prune(l.sink + top)
		}
	}
	// Someone has deleted a file of the output. The next run computes it again.
	if !whole {
		return nil
	}
	output[successName] = 0
	return l.store.Put(ctx, l.sink+successName, nil)
}
