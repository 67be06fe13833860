// Package secure says what weft secure has written, and what to do with it.
package secure

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"weft/internal/config"
	"weft/internal/smp/mkey"
	"weft/internal/store"
)

const steps = `
To put it in force:
  1. Copy this file to every standby, with scp -p, as the options file that it reads. The secrets
     must be the same on all, so do not run weft secure there. Keep each one's own guid and sm_priority.
  2. Run weft reload on each standby, and on the master last. Until then they raise stray-manager,
     as sm_key differs, and take no copy. A master that went first would lock them out of their ports.
  3. On the master, weft status should count every port under M_Keys, and say "has a copy" of each standby.
  4. Back up this file, and guid2mkey and neighbors in %[1]s.
     A new standby needs only this file while a master runs, and otherwise neighbors too.
Stop a standby that is Debian's or Red Hat's OpenSM: it would give every port the secret as its key.

The stock tools, as root on a manager's host:
  KEY=$(awk '$1 == "0xPORT_GUID" {print $2}' %[2]s)
  smpquery -y $KEY portinfo LID PORT     a switch has one key, under its own GUID
  ibportstate -y $KEY LID PORT disable   or weft port disable, which needs no key
  saquery --smkey SA_KEY                 sa_key in this file; without it, tables get no answer
  perfquery                              needs no key
`

const silent = `  ibnetdiscover, iblinkinfo and ibtracert take one key for all ports, and so cannot work at level %d.
  Use weft topology, weft links and weft path.

Before you move cables or replace a switch, reload with m_key_protection_level 1, and go back afterwards.
At level %[1]d a locked port in a new place does not say who it is.
`

const hidden = `  ibnetdiscover, iblinkinfo and ibtracert need no key at level 1, and neither do tenants who run them.
  --level 2 stops that, but then a cable that is moved or added may stay down until a reload with level 1.
`

// Explain shows no secret. state is the folder that has the ports' keys.
func Explain(w io.Writer, target string, s *config.Secured, state store.Dir) error {
	var out strings.Builder
	if fmt.Fprintf(&out, "Wrote %s, with mode 0600", target); s.Source != "" {
		fmt.Fprintf(&out, " and the other options of %s", s.Source)
	}
	out.WriteString(". The fabric has not been touched.\n\n")
	var lines strings.Builder
	table := tabwriter.NewWriter(&lines, 0, 0, 2, ' ', 0)
	for _, line := range s.Lines {
		fmt.Fprintf(table, "  %s\t%s\t%s\n", line.Name, line.Value, line.Note)
	}
	// A Builder does not fail.
	_ = table.Flush()
	for line := range strings.Lines(lines.String()) {
		fmt.Fprintln(&out, strings.TrimRight(line, " \n"))
	}
	out.WriteString("\nHosts with ConnectX-3 virtual functions need sa_etm_allow_untrusted_guidinfo_rec TRUE.\n")
	if !s.ListsManagers {
		out.WriteString("Also set allowed_sm_guids to the managers' port GUIDs, which ibstat -p prints.\n")
	}
	if fmt.Fprintf(&out, steps, string(state), state.KeyFile()); s.Level >= mkey.LevelSilent {
		fmt.Fprintf(&out, silent, s.Level)
	} else {
		out.WriteString(hidden)
	}
	_, err := io.WriteString(w, out.String())
	return err
}
