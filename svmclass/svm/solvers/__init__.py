"""The optimisers behind every model. They work on plain arrays, and Numba compiles most of them.

The modules share this notation:

- ``n`` is the number of subjects, and ``K`` or ``kernel`` their kernel matrix, (n, n).
- ``y`` is -1 or +1 for each subject, except in `ridge`, where it is any number.
- ``beta = y * alpha`` are the signed dual coefficients, which lie between ``lower`` and ``upper``.
- ``f = K beta + bias`` are the decision values, and ``f - y`` the *margins*.
- A subject is *free* if its beta is at neither bound. At the optimum its margin is then zero.
- A model is *certified* once it has been checked against the Karush-Kuhn-Tucker (KKT) conditions.
- A kernel's *unit* is its mean diagonal after centring, rounded to a power of two.

What they hold:

- One hinge-loss SVM: `dual`, helped by `newton` and `active_set`, and `tall` for few features.
- Its exact leave-out models: `leave_out`, which drives `relabel`, `climb` and `walk`. Those
  pivot (`tableau`, `path`, `confound_refit`) and then check what they reach (`certificate`).
- Other losses: `squared_hinge`, with `candidates` for feature selection, and `ridge`.
- Other inner loops: `cuts` for thresholds, `platt` for probabilities, `statistics` for t maps,
  `reach` for searchlights and `depth_buffer` for pictures of the cortex.
- Support: `bordered` for linear systems with a bias, and `jit` and `machine_code` for compilation.
"""
