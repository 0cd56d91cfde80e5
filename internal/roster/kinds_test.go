package roster_test

import _ "github.com/muster-boot/muster/internal/kind" // registers the kinds
