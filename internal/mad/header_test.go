package mad

import "testing"

func FuzzTheHeadersTwoCodecsAgree(f *testing.F) {
	f.Add([]byte("\x01\x81\x02\x83\xf4\x05\x06\x0789abcdefghijklmn"))
	f.Add([]byte("0123456789abcdefghijklmn"))
	f.Fuzz(func(t *testing.T, wire []byte) {
		var fast, plain Header
		if Decode(&fast, wire) != nil {
			return
		}
		if plain.fields(cursor{buf: wire, mode: decoding}); fast != plain || string(Marshal(&fast)) != string(wire[:HeaderSize]) {
			t.Errorf("%x gives %+v and %+v, and back %x", wire, fast, plain, Marshal(&fast))
		}
	})
}
