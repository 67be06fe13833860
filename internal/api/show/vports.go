package show

import (
	"fmt"
	"io"
	"strings"

	"weft/internal/api"
)

// vportTable has the description last, as a guest chooses it.
type vportTable struct {
	rows     table
	unserved []string
}

func (t *vportTable) add(port string, vports []api.VPort) {
	for _, v := range vports {
		if t.rows == nil {
			t.rows = table{{"PORT", "VPORT", "GUID", "STATE", "LID", "P_KEYS", "DESCRIPTION"}}
		}
		t.rows.add(port, v.Index, v.GUID, v.State, fmt.Sprint(orDash(v.LID))+when(v.SharesLID, " (shared)"), orDash(strings.Join(v.PKeys, " ")), `"`+v.Description+`"`)
		if v.Unserved != "" {
			t.unserved = append(t.unserved, fmt.Sprintf("Vport %d of %s is not served: %s.", v.Index, port, v.Unserved))
		}
	}
}

func (t *vportTable) write(w io.Writer) {
	if t.rows == nil {
		return
	}
	fmt.Fprintln(w)
	t.rows.write(w)
	for _, text := range t.unserved {
		Line(w, "%s", text)
	}
}

// virtualizationNote is empty for a port that lacks the feature.
func virtualizationNote(v api.Virtual) string {
	return when(v.Virtualization != "" && v.Virtualization != api.VirtualizationUnsupported, "virtualization "+v.Virtualization)
}

func vportCounts(n *api.VPortCounts) string {
	ports := join(when(n.PortsOn > 0, "on for "+count(n.PortsOn, "port", "ports")), when(n.PortsOff > 0, "off for "+count(n.PortsOff, "port", "ports")),
		when(n.PortsUnknown > 0, "unknown for "+count(n.PortsUnknown, "port", "ports")))
	return join(fmt.Sprint(n.Active, " active"), when(n.Refused > 0, fmt.Sprint(n.Refused, " refused")), when(n.Waiting > 0, fmt.Sprint(n.Waiting, " waiting"))) +
		"; virtualization is " + ports
}
