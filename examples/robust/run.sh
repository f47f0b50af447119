# Trains a convolutional network whose loss under attack must stay below a limit, and sets it beside
# plain training and adversarial training with a fixed weight.
. ../common.sh
. ../fashion_mnist/files.sh

train() {
    show proviso train "$1" pixels="$train_images" garment="$train_labels" --learner cnn -o "$2" \
        --expect-on training
}

heading "Plain training"
train ../fashion_mnist/fashion.req "$OUT/plain.pvm"
show_unmet proviso eval "$OUT/plain.pvm" pixels="$test_images" garment="$test_labels" \
    --rules attacked.req

heading "With the rule"
train robust.req "$OUT/robust.pvm"
show proviso eval "$OUT/robust.pvm" pixels="$test_images" garment="$test_labels" \
    --rules attacked.req

heading "Adversarial training with a fixed weight, in PyTorch"
if "$PYTHON" -c 'import torch' 2>/dev/null; then
    show "$PYTHON" fixed_weight.py "$train_images" "$train_labels" "$test_images" "$test_labels"
else
    echo "Skipped: \`$PYTHON -m pip install torch\` installs what it needs."
fi
