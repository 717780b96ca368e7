# Shared subsequences of `length` letters, each weighted by decay^span.
_target_: svmbench.kernels.functions.Subsequence
length: 3
decay: 0.5
normalize: true
