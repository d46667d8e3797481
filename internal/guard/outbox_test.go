package guard

import "testing"

func TestOutboxBorrowsOnlyWhatLiesSideBySide(t *testing.T) {
	chunk := []byte("one two three")
	var o outbox
	o.add(chunk[:4])
	o.add(nil)
	o.add(chunk[4:8])
	if got := o.take(); string(got) != "one two " || &got[0] != &chunk[0] || cap(got) != len(got) {
		t.Errorf("got %q, with room for %d bytes", got, cap(got))
	}
	o.add(chunk[:4])
	o.add([]byte("2 "))
	o.add(chunk[8:])
	if got := o.take(); string(got) != "one 2 three" || string(chunk) != "one two three" || o.take() != nil {
		t.Errorf("got %q, and left %q", got, chunk)
	}
}
