"""The loss of one vector of weights. Prints 2.204."""

from ridgeloss import ridge_loss

X = [[1, 1], [2, 1], [3, 1], [4, 1]]
print(ridge_loss(X, w=[0.2, 2], y_true=[2, 3, 4, 5], alpha=0.1))
