#!/bin/sh
. ../common.sh
cat words.req
PYTHONPATH=../../python "$PYTHON" generate.py "$OUT"
