description: |
  From the hard margin to the soft margin to kernels, in the order of chapter 7 of Li Hang's
  Statistical Learning Methods. The decision value is g(x) = w·x + b, and a point's class is its
  sign. Each picture shows the boundary g = 0, the blank margin band between g = -1 and g = +1,
  and every training point marked by where it stands.
solver: smo
report: true
cases:
  - data: textbook
    kernel: linear
    C: inf
    description: |
      The hard margin

      Of all the lines that separate the classes, take the one with the widest band: minimise |w|²/2
      while every functional margin y g(x) is at least 1. Points 0 and 2 touch the band and hold it
      in place, each with α = 1/4. They are the support vectors, and w = Σ α y x = (1/2, 1/2).
      Point 1 has α = 0: remove it and nothing changes.

      SMO changes two multipliers at a time, since Σ α y must stay 0. Each step raises the dual
      objective, until it meets the primal objective, 1/4.
  - data: blobs
    kernel: linear
    C: inf
    description: |
      A few points decide

      With 200 points the answer still rests on the two or three that lie nearest the other class.
      That makes the model small, and it also lets one stray point turn the whole boundary.
  - data: moons
    kernel: linear
    C: inf
    description: |
      When no line separates

      These classes interlock, so no w and b give every point a margin of 1. The hard margin has no
      answer, and its dual grows without bound.
  - data: moons
    kernel: linear
    C: 1
    description: |
      The soft margin

      Let a point fall short of its margin by a slack ξ, at a price: minimise |w|²/2 + C Σ ξ. In the
      dual this only caps each α at C. The KKT conditions now sort the points. Clear of its margin, a
      point has α = 0. On it, α lies between 0 and C. Short of it α = C, and where ξ > 1 the point is
      misclassified.
  - data: moons
    kernel: linear
    C: 0.02
    description: |
      A smaller C widens the band

      When slack is cheap, a short w matters more than any one point. The band grows, and more points
      fall into it and become support vectors, so the boundary follows the bulk of each class.
  - data: xor
    kernel: poly
    C: inf
    description: |
      A kernel bends the boundary

      The dual meets the data only through inner products x·z. Put K(x, z) = (x·z + 1)² in their
      place, and the same algorithm finds a hyperplane among the features x₁, x₂, x₁², x₂² and x₁x₂
      without ever computing them. The last of these separates the four clouds.
  - data: moons
    kernel: rbf
    kernel.gamma: 1
    C: 10
    description: |
      The Gaussian kernel

      With K(x, z) = exp(-γ |x - z|²), the function g(x) = Σ α y K(xᵢ, x) + b is a sum of bumps, one
      on each support vector. The boundary can now follow the gap between the moons.
  - data: moons
    kernel: rbf
    kernel.gamma: 50
    C: 10
    description: |
      Too narrow a kernel

      At a large γ each bump covers little more than its own point. Most points become support
      vectors, and away from them g falls back to b: the model has memorised the sample. Choose C
      and γ on rows that the model has not seen, with cv=5.
