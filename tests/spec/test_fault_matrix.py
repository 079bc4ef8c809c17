"""The fault matrix under every probe: a fault raises no other codes in other probes."""

from .. import test_fault_matrix


class FullMatrixTests(test_fault_matrix.MatrixCase):
    def test_each_fault_raises_exactly_its_codes_under_all(self):
        self.assert_exact_codes(["all"])
