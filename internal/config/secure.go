package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"weft/internal/smp/mkey"
	"weft/internal/textfile"
)

// protection is a line that Secure writes.
type protection struct {
	// An empty value stands for a fresh secret.
	name, value string
	// isTunable says that a site's own value stays, unless it is 0.
	isTunable bool
}

const levelName = "m_key_protection_level"

var protections = []protection{
	{name: "m_key"},
	{name: "m_key_per_port", value: "TRUE"},
	// At level 2 a locked port does not say who it is, so a cable that is moved or added stays down.
	{name: levelName, value: "1", isTunable: true},
	// It outlasts a reboot of a manager's host, and still frees a port whose key is lost.
	{name: "m_key_lease_period", value: "600", isTunable: true},
	{name: "sm_key"},
	{name: "sa_key"},
	{name: "sa_enhanced_trust_model", value: "TRUE"},
	{name: "sa_etm_allow_untrusted_proxy_requests", value: "FALSE"},
	{name: "sa_etm_allow_untrusted_guidinfo_rec", value: "FALSE"},
	{name: "sa_etm_allow_guidinfo_rec_by_vf", value: "FALSE"},
	// IPoIB joins about six groups in each partition.
	{name: "sa_etm_max_num_mcgs", value: "1024", isTunable: true},
	{name: "sa_etm_max_num_srvcs", value: "64", isTunable: true},
	{name: "sa_etm_max_num_event_subs", value: "64", isTunable: true},
	// The start of an MPI job asks for a path to every other host at once.
	{name: "sa_rate_threshold", value: "10000", isTunable: true},
	{name: "sa_check_sgid_spoofing", value: "TRUE"},
}

// Securing asks for an options file with fresh secrets.
type Securing struct {
	Target string
	// Source has the options to keep. Without it they are Target's, or else this host's.
	Source string
	// Replace lets Target exist.
	Replace bool
	// Level is the M_Keys' protection level, or zero for the site's own or else 1.
	Level uint8
}

// Secured says what Secure has written.
type Secured struct {
	// Source is empty if there were no options to keep.
	Source string
	// Lines show no secret.
	Lines []SecuredLine
	// Level is the protection level, and ListsManagers says that allowed_sm_guids is set.
	Level         uint8
	ListsManagers bool
}

// SecuredLine is one protection. Note is empty, or tells what the source had.
type SecuredLine struct{ Name, Value, Note string }

// Secure writes a site's options, comments and all, with the protections in place of their lines.
func Secure(s Securing) (secured Secured, err error) {
	if secured.Source, err = s.source(); err != nil {
		return secured, err
	}
	var text string
	if secured.Source != "" {
		if text, err = textfile.ReadUTF8(secured.Source, maxFileSize); err != nil {
			return secured, fmt.Errorf("cannot read the present options: %w", err)
		}
	}
	before, after := Default(), Default()
	if err := before.parse(secured.Source, text); err != nil {
		return secured, err
	}
	if before.Keys.PerPort {
		// Its level 0 has counted as 2.
		before.Keys.Level = before.MKeySettings().Level
	}
	lines := slices.Collect(strings.Lines(text))
	if text != "" && !strings.HasSuffix(text, "\n") {
		lines[len(lines)-1] += "\n"
	}
	var added []string
	for _, p := range protections {
		if p.name == levelName && s.Level != 0 {
			p.value, p.isTunable = fmt.Sprint(s.Level), false
		}
		value, shown := p.choose(&before)
		if secured.Lines = append(secured.Lines, shown); !replaceValue(lines, p.name, value) {
			added = append(added, p.name+" "+value+"\n")
		}
	}
	if added != nil {
		lines = append(append(lines, "\n# From weft secure. Every manager of the subnet needs the same, and nobody else may read them.\n"), added...)
	}
	text = strings.TrimLeft(strings.Join(lines, ""), "\n")
	if err := after.parse(s.Target, text); err != nil {
		return secured, err
	}
	secured.Level, secured.ListsManagers = after.Keys.Level, len(after.Election.Allowed) > 0
	if err := writePrivate(s.Target, text, s.Replace); err != nil {
		return secured, fmt.Errorf("cannot write %s: %w", s.Target, withoutPath(err))
	}
	return secured, nil
}

func (s *Securing) source() (string, error) {
	switch info, err := os.Stat(s.Target); {
	case err == nil && !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a regular file", s.Target)
	case err == nil && !s.Replace:
		return "", fmt.Errorf("%s exists; name a new file, or give --force to put new secrets into this one", s.Target)
	case err == nil || s.Source != "":
		return cmp.Or(s.Source, s.Target), nil
	}
	found, err := findSite("", nil)
	if errors.Is(err, errSeveralManagers) {
		return "", errors.New("this host runs several managers, and each subnet needs secrets of its own; name one's options with -F")
	}
	return found.file, err
}

func (p protection) choose(before *Config) (value string, shown SecuredLine) {
	option, defaults := lookup(p.name), Default()
	had, isOwn := option.values(before)[0], option.isChanged(before, &defaults)
	switch shown = (SecuredLine{Name: p.name, Value: p.value}); {
	case p.value == "":
		if shown.Value = "(new secret)"; isOwn {
			shown.Note = "replaces the site's"
		}
		return fmt.Sprintf("0x%016x", uint64(mkey.Random())), shown
	case isOwn && p.isTunable:
		shown.Value, shown.Note = had, "kept"
	case isOwn && had != p.value:
		shown.Note = "was " + had
	}
	return shown.Value, shown
}

// replaceValue keeps the lines' comments, and reports whether there was a line of that name.
func replaceValue(lines []string, name, value string) (found bool) {
	for i, line := range lines {
		if has, _ := splitLine(line); has != name {
			continue
		}
		lines[i], found = name+" "+value+"\n", true
		if _, comment, has := strings.Cut(line, "#"); has {
			lines[i] = name + " " + value + " #" + comment
		}
	}
	return found
}

// writePrivate makes a file of mode 0600 appear whole or not at all.
func writePrivate(target, text string, replace bool) error {
	publish := os.Link
	if resolved, err := filepath.EvalSymlinks(target); err == nil && replace {
		target, publish = resolved, os.Rename
	}
	file, err := os.CreateTemp(filepath.Dir(target), ".weft-secure-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(text)
	if err := cmp.Or(err, file.Chmod(0o600), file.Sync(), file.Close()); err != nil {
		return err
	}
	return publish(file.Name(), target)
}

// withoutPath drops the name of the temporary file.
func withoutPath(err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return cause.Err
	}
	if cause, ok := errors.AsType[*os.LinkError](err); ok {
		return cause.Err
	}
	return err
}
