"""The `texture` method's forces (Zhan and Shen, 2): Gabor features, SVMs and two energies."""
