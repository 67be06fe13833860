package store

// partitionsFile has the partitions that were last in force, in the format of partitions.conf.
const partitionsFile = "partitions.last"

// LoadPartitions returns the path of that file, and its text, which is empty if there is none.
func (d Dir) LoadPartitions() (path, text string, err error) {
	text, err = d.read(partitionsFile)
	return d.path(partitionsFile), text, err
}

// SavePartitions replaces it.
func (d Dir) SavePartitions(text string) error { return d.write(partitionsFile, []byte(text), private) }
