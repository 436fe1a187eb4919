// Package gang turns an Application into what YuniKorn reads from pods, and decides
// whether a pod may join. It has no client: the webhook and the reconciler both use it.
package gang

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// hashedIDPrefix leaves room in a label value for two hyphens and the hash.
const hashedIDPrefix = validation.LabelValueMaxLength - 2 - 12

// reservedEnding matches hashed ids, and the ids that YuniKorn generates or rewrites.
var reservedEnding = regexp.MustCompile(`(--[0-9a-f]{12}|-autogen|-uniqueautogen)$`)

// ID returns an Application's id in YuniKorn, where ids are global. It is <namespace>-<name>
// if no other Application can have that, which needs a namespace without hyphens.
func ID(namespace, name string) string {
	plain := namespace + "-" + name
	if !strings.Contains(namespace, "-") && len(plain) <= validation.LabelValueMaxLength &&
		!reservedEnding.MatchString(plain) && namesPlaceholders(plain, "g") {
		return plain
	}
	hash := sha256.Sum256([]byte(namespace + "/" + name))
	return fmt.Sprintf("%.*s--%x", hashedIDPrefix, strings.ReplaceAll(plain, ".", "-"), hash[:6])
}

// namesPlaceholders reports whether the pod name that YuniKorn makes of an id and a group is a valid one.
func namesPlaceholders(id, group string) bool {
	return len(validation.IsDNS1123Subdomain(fmt.Sprintf("tg-%.28s-%.20s-x", id, group))) == 0
}
