# Names Fashion-MNIST's four files, or ends the example, with no error, if they are not there.
: "${FASHION_MNIST:=/usr/share/datasets/fashion-mnist}"
train_images=$FASHION_MNIST/train-images-idx3-ubyte.gz
train_labels=$FASHION_MNIST/train-labels-idx1-ubyte.gz
test_images=$FASHION_MNIST/t10k-images-idx3-ubyte.gz
test_labels=$FASHION_MNIST/t10k-labels-idx1-ubyte.gz

if [ ! -e "$train_images" ]; then
    echo "Skipped: Fashion-MNIST is not in $FASHION_MNIST. Install Debian's" \
        "dataset-fashion-mnist, or set FASHION_MNIST to the folder of its files." >&2
    exit 0
fi
