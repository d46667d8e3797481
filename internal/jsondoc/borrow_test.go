package jsondoc

import "testing"

func TestReleasedValuesCannotReadTheNextDocument(t *testing.T) {
	first, release, err := Borrow([]byte(`{"a":"first"}`), Options{})
	if err != nil {
		t.Fatal(err)
	}
	stale := first.Root().Get("a")
	release()
	second, release, err := Borrow([]byte(`[{"a":"second"}]`), Options{})
	defer release()
	if err != nil || second.Root().Len() != 1 {
		t.Fatalf("got %d elements, %v", second.Root().Len(), err)
	}
	defer func() { _ = recover() }()
	t.Errorf("a released value reads %q", stale.Text())
}
