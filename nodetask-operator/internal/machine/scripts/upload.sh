# Stores standard input as a part of the bundle, if its checksum is right.
# It takes no lock, since it would keep it for as long as a dead connection looks open.
mkdir -p $state/uploads
partial=$state/uploads/$part.$$
trap 'rm -f "$partial"' EXIT
cat >"$partial"
if ! echo "$checksum  $partial" | sha256sum -c >/dev/null 2>&1; then
	echo "$part.tar.gz does not have the checksum that bundle.json gives"
	exit 1
fi
mv "$partial" "$state/uploads/$part.tar.gz"
