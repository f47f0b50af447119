#!/bin/sh
. ../common.sh
PYTHONPATH=../..:../../python "$PYTHON" theory.py "$OUT/theory.png"
