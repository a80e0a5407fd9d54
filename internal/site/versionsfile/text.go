package versionsfile

import (
	"bytes"
	"encoding/json"
)

// Text returns the document as a file. Every upload sends it, so all but the newest entries are one line each.
func (d Document) Text() ([]byte, error) {
	const indented = 20
	old := d.Versions[:max(0, len(d.Versions)-indented)]
	d.Versions = d.Versions[len(old):]
	rest, err := Encode(d)
	if err != nil || len(old) == 0 {
		return rest, err
	}
	const opening = "\n  \"versions\": [\n"
	head, tail, _ := bytes.Cut(rest, []byte(opening))
	var out bytes.Buffer
	out.Write(head)
	out.WriteString(opening)
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	for _, entry := range old {
		if err := encoder.Encode(entry); err != nil {
			return nil, err
		}
		out.Truncate(out.Len() - len("\n"))
		out.WriteString(",\n")
	}
	return append(out.Bytes(), tail...), nil
}
