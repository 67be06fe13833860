package satest

import "weft/internal/mad"

// Record is a pointer to the record type R.
type Record[R any] interface {
	*R
	mad.Attribute
}

// Get asks for the one record that has the components of want that mask selects.
func Get[R any, P Record[R]](c *Client, want R, mask mad.ComponentMask) (R, error) {
	return one[R, P](c.Do(mad.MethodGet, P(&want), mask))
}

// Set creates or changes a record, and returns it as the SA has it.
func Set[R any, P Record[R]](c *Client, record R, mask mad.ComponentMask) (R, error) {
	return one[R, P](c.Do(mad.MethodSet, P(&record), mask))
}

// Delete removes a record, and returns what the SA says of it.
func Delete[R any, P Record[R]](c *Client, record R, mask mad.ComponentMask) (R, error) {
	return one[R, P](c.Do(mad.MethodDelete, P(&record), mask))
}

// GetTable asks for every record that has the components of want that mask selects.
func GetTable[R any, P Record[R]](c *Client, want R, mask mad.ComponentMask) ([]R, error) {
	return Decode[R, P](c.Do(mad.MethodGetTable, P(&want), mask))
}

// Decode turns the results of Client.Do into records.
func Decode[R any, P Record[R]](encoded [][]byte, err error) ([]R, error) {
	records := make([]R, len(encoded))
	for i := 0; i < len(records) && err == nil; i++ {
		err = mad.Decode(P(&records[i]), encoded[i])
	}
	return records, err
}

func one[R any, P Record[R]](encoded [][]byte, err error) (record R, _ error) {
	if err == nil {
		err = mad.Decode(P(&record), encoded[0])
	}
	return record, err
}
