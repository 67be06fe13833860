package store

// partitionsFile has the partitions that were last in force, in the format of partitions.conf.
const partitionsFile = "partitions.last"

// LoadPartitions returns the path of that file, and its text, which is empty if there is none.
func (d Dir) LoadPartitions() (path, text string, err error) {
	text, err = d.read(partitionsFile)
	return d.path(partitionsFile), text, err
}

// SavePartitions replaces it. Unless replaced is empty, that text is first kept beside it.
func (d Dir) SavePartitions(text, replaced string) error {
	if replaced != "" {
		if err := d.write(partitionsFile+".replaced", []byte(replaced), private); err != nil {
			return err
		}
	}
	return d.write(partitionsFile, []byte(text), private)
}
