package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"weft/internal/fault"
	"weft/internal/textfile"
)

// maxPolicySize has room for every port of a full subnet in each of thirty partitions.
const maxPolicySize = 32 << 20

// policyFile is an option that names a file.
type policyFile struct {
	// stockName is the file's name in a stock folder.
	stockName string
	// path is the option's value, or empty for none. isDefault says that no option gave it.
	path                string
	isDefault, fromFlag bool
	// isRequired says that going without the file could widen access.
	isRequired bool
	// found is where locate found the file, and isMissing says that it looked in vain.
	found     string
	isMissing bool
}

func stockFile(name string) policyFile {
	return policyFile{stockName: name, path: filepath.Join(debianFolder, name), isDefault: true}
}

// name is where the file is, or else where it was expected.
func (f *policyFile) name() string {
	if f.isStock() {
		return rooted(cmp.Or(f.found, f.path))
	}
	return f.path
}

// isStock is for a path that a template may hold, and so says nothing of what a site wants.
func (f *policyFile) isStock() bool { return !f.fromFlag && isStockPath(f.path, f.stockName) }

// locate reports whether there is a file to read. A stock one may be in either distribution's folder.
func (f *policyFile) locate() (found bool, err error) {
	switch {
	case f.isStock():
		f.found, err = findStock(f.path, filepath.Join(debianFolder, f.stockName), filepath.Join(redHatFolder, f.stockName))
	case exists(f.path):
		f.found = f.path
	case f.fromFlag || f.isRequired:
		err = fmt.Errorf("%s: %w", f.path, fs.ErrNotExist)
	}
	f.isMissing = f.found == "" && err == nil
	return f.found != "", err
}

// read reports whether the file is there.
func (f *policyFile) read() (text string, found bool, err error) {
	if found, err = f.locate(); !found {
		return "", false, err
	}
	text, err = textfile.ReadUTF8(f.name(), maxPolicySize)
	return text, err == nil, err
}

// fileOptions has one option for each policyFile.
func fileOptions() []Option {
	return slices.DeleteFunc(slices.Clone(Options), func(o Option) bool { return o.file == nil || o.isAlias })
}

// warnOfFiles names the files that are not where an option says.
func (c *Config) warnOfFiles(warnings *fault.List) {
	for _, o := range fileOptions() {
		switch f := o.file(c); {
		case f.isMissing && c.isRoutingFile(f):
			warnings.Add(fault.RoutingFile, "%s does not exist, so %s has no effect", f.name(), o.Name)
		case f.isMissing && !f.isStock():
			warnings.Add(fault.IgnoredOptions, "%s does not exist, so %s has no effect", f.name(), o.Name)
		case f.found != "" && f.found != f.path && !f.isDefault:
			warnings.Add(fault.IgnoredOptions, "%s names %s, which does not exist; %s is read instead", o.Name, f.path, f.name())
		}
	}
}

// CheckFilesKept refuses a reload that would go on without a site's own file.
// A start does, as the fabric has no other manager; a reload has the old policy to keep.
func (c *Config) CheckFilesKept(next *Config) error {
	var lost error
	for _, o := range fileOptions() {
		if old, f := o.file(c), o.file(next); f.isMissing && !f.isStock() && (!old.isMissing || old.path != f.path) {
			lost = errors.Join(lost, fmt.Errorf("cannot read %s: %s does not exist", o.Name, f.path))
		}
	}
	return lost
}

// FileRead is a file that the configuration came from, and what was taken from it.
type FileRead struct{ Path, For string }

// FilesRead lists them all, starting with the options.
func (c *Config) FilesRead() []FileRead {
	files := slices.Clone(c.sources.read)
	for _, o := range fileOptions() {
		if f := o.file(c); f.found != "" {
			files = append(files, FileRead{f.name(), o.Name})
		}
	}
	return files
}
