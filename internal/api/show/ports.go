package show

import (
	"io"

	"weft/internal/api"
)

// Ports numbers the subnets in the order of their first ports.
func Ports(w io.Writer, ports []api.LocalPort) {
	rows, numbers := table{{"GUID", "PORT", "SUBNET", "STATE", "NOTES"}}, map[string]int{}
	for _, p := range ports {
		if p.Subnet != "" && numbers[p.Subnet] == 0 {
			numbers[p.Subnet] = len(numbers) + 1
		}
		notes := when(p.State == "master", "the subnet is "+when(!p.Up, "NOT ")+"up")
		if p.Error != "" {
			notes = "for " + age(p.Since) + ": " + p.Error
		}
		rows.add(p.GUID, orDash(p.Name), orDash(numbers[p.Subnet]), p.State, notes)
	}
	rows.writeOr(w, "No port has a manager; weft status says why.")
}
