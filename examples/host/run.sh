. ../common.sh

heading "Compile the rules, and a host that links no Proviso library"
show proviso compile parcels.req -o "$OUT/parcels.so"
show cc -I ../../runtime/include host.c -o "$OUT/host" -ldl

heading "The services that each parcel may use"
show "$OUT/host" "$OUT/parcels.so"
