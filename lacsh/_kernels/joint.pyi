from lacsh._kernels.chain import Chain

class Joint(Chain):
    anchor: int
    reflect_to: float
