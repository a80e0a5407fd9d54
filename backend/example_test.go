package backend_test

import (
	"fmt"

	"portolan/backend"
)

// A number is never issued twice, even after a rollback to 1.0.0.
func ExampleNextNumber() {
	issued := []string{"1.0.0", "1.1.0", "2.0.0"}
	fmt.Println(backend.NextNumber("1.0.0", issued, nil, backend.PublishOptions{}))
	fmt.Println(backend.NextNumber("1.0.0", issued, []string{"a column was removed"}, backend.PublishOptions{}))
	// Output:
	// 1.2.0 <nil>
	// 3.0.0 <nil>
}
