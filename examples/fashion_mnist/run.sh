# Trains the default convolutional network on Fashion-MNIST, straight from its IDX files.
. ../common.sh
. ./files.sh

heading "Train on 60,000 images, until the loss stops falling"
show proviso train fashion.req pixels="$train_images" garment="$train_labels" \
    --learner cnn -o "$OUT/fashion.pvm"

heading "Test on 10,000 others"
show proviso eval "$OUT/fashion.pvm" pixels="$test_images" garment="$test_labels"
