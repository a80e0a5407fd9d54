// Package faults has only tests. They fail each command at each of its writes, kill
// it, and race it against others, and then check that nothing was lost.
//
// By default they try a fixed sample of the faults. TEST_FAULT_STRIDE=3 fails every
// write in one of the three ways, and TEST_FAULT_STRIDE=1 in each of them.
package faults
