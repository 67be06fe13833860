package nodename_test

import (
	"slices"
	"testing"

	"weft/internal/ib"
	"weft/internal/nodename"
)

func TestEverySpellingOfAGUID(t *testing.T) {
	for _, name := range []string{
		"0x0002c90300000010", "0X2C90300000010", "0002c90300000010", "2c90300000010", "0002:c903:0000:0010", "0002-c903-0000-0010",
		"00:02:c9:03:00:00:00:10", "S-0002c90300000010", "fe80::2:c903:0:10", "fe80:0000:0000:0000:0002:c903:0000:0010",
		"80:00:02:08:fe:80:00:00:00:00:00:00:00:02:c9:03:00:00:00:10",
	} {
		if guid, ok := nodename.AsGUID(name); !ok || guid != 0x0002c90300000010 {
			t.Errorf("%s: %v, %v", name, guid, ok)
		}
		if _, _, hasPort := nodename.CutPort(name); hasPort || nodename.Fits(name, name) {
			t.Errorf("%s is taken for a port or a description", name)
		}
	}
	if node, port, _ := nodename.CutPort("0002:c903:0000:0010:7"); node != "0002:c903:0000:0010" || port != 7 {
		t.Errorf("got %s port %d", node, port)
	}
	for _, name := range []string{"", "0x", "cafe", "12", "3f2a9c1b7d4e", "ff12:401b::1", "dead:1", "10.0.0.1", "0x10002c90300000010"} {
		if nodename.IsAddress(name) {
			t.Errorf("%q is taken for an address", name)
		}
	}
}

func TestWhatANodeMayBeCalled(t *testing.T) {
	for text, names := range map[string]struct{ fit, unfit []string }{
		"MF0;Leaf-1:MQM9701/U1":   {[]string{"leaf-1", "Leaf-1/U1", "MF0;Leaf-1:MQM9701/U1"}, []string{"MF0", "leaf", "MQM9701", ""}},
		"MF0;big:MCS8500/L20/U2":  {[]string{"big", "big/L20", "big/L20/U2"}, []string{"big/L2", "big/U2"}},
		"n1.example.org  mlx5_0 ": {[]string{"n1", "N1 mlx5_0", "n1.example.org", "n1.example.org mlx5_0"}, []string{"mlx5_0", "n1.example"}},
		"10.1.2.3 HCA-1":          {[]string{"10.1.2.3"}, []string{"10"}},
	} {
		directory := nodename.NewDirectory(nil)
		directory.Describe(1, text)
		for _, name := range slices.Concat(names.fit, names.unfit, []string{nodename.Short(text)}) {
			want := !slices.Contains(names.unfit, name)
			if nodename.Fits(text, name) != want || (len(directory.Called(name)) == 1) != want {
				t.Errorf("%q as %q: want %v", text, name, want)
			}
		}
	}
}

func TestTheMapOutranksDescriptions(t *testing.T) {
	directory := nodename.NewDirectory(map[ib.GUID]string{1: "login", 2: "login mlx5_1", 3: "MF0;leaf:SX6036/U1"})
	directory.Describe(4, "login")
	directory.Describe(5, "leaf")
	directory.Describe(6, "n1")
	directory.Describe(7, "MF0;n1:x/U1")
	directory.Describe(8, "MF0;2c90300000010:x/U1")
	for name, want := range map[string][]ib.GUID{"login": {1}, "LOGIN": {1, 2}, "leaf": {3}, "n1": {6, 7}, "2c90300000010": nil} {
		if got := directory.Called(name); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func FuzzNames(f *testing.F) {
	f.Add("MF0;a:b/L1/U1")
	f.Add("fe80::2:c903:0:10")
	f.Fuzz(func(t *testing.T, text string) {
		if node, _, hasPort := nodename.CutPort(text); hasPort == (node == text) {
			t.Errorf("cut to %q", node)
		}
		if nodename.IsAddress(text) && nodename.Fits(text, text) {
			t.Error("an address is taken for a description")
		}
		nodename.Short(text)
	})
}
