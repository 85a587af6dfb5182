"""TensorFlow's fused Adam update, on variables that the caller owns and stores.

Keras's optimisers keep their state under names of their own, which a saved model's `resume` file cannot rest on.
"""

from sst_models.tf import tf


def apply_adam(
    weight: tf.Variable,
    mean: tf.Variable,
    square: tf.Variable,
    gradient: tf.Tensor,
    *,
    rate: "tf.Tensor | float",
    step: "tf.Tensor | int",
    decays: tuple[float, float] = (0.9, 0.999),
) -> None:
    """Update a weight and its two moments. `step` counts from 1."""
    count = tf.cast(step, tf.float32)
    tf.raw_ops.ResourceApplyAdam(
        var=weight.handle,
        m=mean.handle,
        v=square.handle,
        beta1_power=decays[0] ** count,
        beta2_power=decays[1] ** count,
        lr=rate,
        beta1=decays[0],
        beta2=decays[1],
        epsilon=1e-8,
        grad=gradient,
    )
