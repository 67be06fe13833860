package shape

import (
	"cmp"
	"errors"
	"fmt"
)

func fatTree(f *fabric, s *spec) error {
	levels, radix := s.sizes[0], s.sizes[1]
	if levels != 2 && levels != 3 || radix%2 != 0 {
		return errors.New("a fat tree has 2 or 3 levels and an even radix")
	}
	half := radix / 2
	hosts := cmp.Or(s.hosts, half)
	if levels == 3 {
		return threeLevels(f, half, cmp.Or(s.pods, radix), hosts)
	}
	if err := checkSize(tier{radix, half, hosts}, tier{half, radix, 0}); err != nil {
		return err
	}
	f.mesh(f.addSwitches("L", radix, hosts), f.addSwitches("S", half, 0))
	return nil
}

func threeLevels(f *fabric, half, pods, hosts int) error {
	if pods > 2*half {
		return fmt.Errorf("switches of radix %d join at most %[1]d pods", 2*half)
	}
	if err := checkSize(tier{pods * half, half, hosts}, tier{pods * half, 2 * half, 0}, tier{half * half, pods, 0}); err != nil {
		return err
	}
	cores := f.addSwitches("C", half*half, 0)
	for pod := range pods {
		leaves := f.addSwitches(fmt.Sprintf("P%dL", pod), half, hosts)
		spines := f.addSwitches(fmt.Sprintf("P%dS", pod), half, 0)
		f.mesh(leaves, spines)
		for i := range spines {
			f.mesh(spines[i:i+1], cores[i*half:(i+1)*half])
		}
	}
	return nil
}

func dragonflyPlus(f *fabric, s *spec) error {
	groups, width := s.sizes[0], s.sizes[1]
	hosts := cmp.Or(s.hosts, width)
	if err := checkSize(tier{groups * width, width, hosts}, tier{groups * width, width + groups - 1, 0}); err != nil {
		return err
	}
	spines := make([][]int, groups)
	for group := range spines {
		leaves := f.addSwitches(fmt.Sprintf("G%dL", group), width, hosts)
		spines[group] = f.addSwitches(fmt.Sprintf("G%dS", group), width, 0)
		f.mesh(leaves, spines[group])
	}
	for a := range spines {
		for _, other := range spines[a+1:] {
			for i, spine := range spines[a] {
				f.addCable(spine, other[i])
			}
		}
	}
	return nil
}

func hyperX(f *fabric, s *spec) error {
	x, y, hosts := s.sizes[0], s.sizes[1], cmp.Or(s.hosts, defaultHosts)
	if err := checkSize(tier{x * y, x + y - 2, hosts}); err != nil {
		return err
	}
	columns := make([][]int, y)
	for i := range x {
		row := f.addSwitches(fmt.Sprintf("X%dY", i), y, hosts)
		f.clique(row)
		for j := range columns {
			columns[j] = append(columns[j], row[j])
		}
	}
	for _, column := range columns {
		f.clique(column)
	}
	return nil
}

func torus(f *fabric, s *spec) error {
	count, links, hosts := 1, 0, cmp.Or(s.hosts, defaultHosts)
	for _, size := range s.sizes {
		count *= size
		links += min(size-1, 2)
	}
	if err := checkSize(tier{count, links, hosts}); err != nil {
		return err
	}
	for _, here := range f.addSwitches("T", count, hosts) {
		stride := count
		for _, size := range s.sizes {
			stride /= size
			// A ring of two has one cable, and a ring of one has none.
			if at := here / stride % size; size > 2 || at+1 < size {
				f.addCable(here, here+((at+1)%size-at)*stride)
			}
		}
	}
	return nil
}

// random is a ring, which keeps it connected, with the other ports paired by lot.
func random(f *fabric, s *spec) error {
	count, links, hosts := s.sizes[0], s.sizes[1], cmp.Or(s.hosts, defaultHosts)
	if count < 2 || links < 2 {
		return errors.New("a random graph has at least 2 switches, with at least 2 links each")
	}
	if err := checkSize(tier{count, links, hosts}); err != nil {
		return err
	}
	for _, here := range f.addSwitches("R", count, hosts) {
		f.addCable(here, (here+1)%count)
	}
	ends := f.rng.Perm(count * (links - 2))
	for i := 1; i < len(ends); i += 2 {
		if a, b := ends[i-1]%count, ends[i]%count; a != b {
			f.addCable(a, b)
		}
	}
	return nil
}
