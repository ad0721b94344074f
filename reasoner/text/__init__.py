"""Entity names and descriptions: words, a sparse index of terms, pretrained encoders and a learned retriever."""
