package scan

import "github.com/shieldmesh/shieldmesh/api/v1alpha1"

// CheckSettings returns the error that [Library.Scanner] would. It builds only
// the detectors that have settings, so it needs no library.
func CheckSettings(spec *v1alpha1.Detectors) error {
	_, err := new(Library).Scanner(spec)
	return err
}
