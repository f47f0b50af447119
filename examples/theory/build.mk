example-theory: libraries
