"""A BiLSTM for many short sequences of unequal length."""

import torch
from torch import Tensor, nn


class BiLSTM(nn.LSTM):
    """torch's packed LSTM is slow on a CPU for a small hidden size, since it runs each gate over strided columns.

    Here the sequences lie along the last axis, longest first, and both directions share each operation.
    """

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__(input_size, hidden_size, batch_first=True, bidirectional=True)

    def compute_final_states(self, vectors: Tensor, length: Tensor) -> Tensor:
        """Return (n, 2 * hidden_size), the last state of each direction, for `vectors` (n, max_length, input_size)."""
        input_weight, state_weight, *biases = (torch.stack(pair) for pair in zip(*self.all_weights, strict=True))
        bias, (length, order) = (biases[0] + biases[1])[..., None], length.sort(descending=True, stable=True)
        active_counts = [int((length > position).sum()) for position in range(int(length[0]) + 1)]
        start = order * vectors.shape[1]
        rows = [
            row[:count]
            for position, count in enumerate(active_counts)
            for row in (start + position, start + length - 1 - position)
        ]
        inputs = vectors.flatten(0, 1).index_select(0, torch.cat(rows))
        state = cell = vectors.new_zeros(2, self.hidden_size, active_counts[0])
        final_states = []
        for position, step_input in enumerate(inputs.split([2 * count for count in active_counts[:-1]])):
            gates = torch.baddbmm(bias, input_weight, step_input.unflatten(0, (2, -1)).mT)
            if position:  # autocast does not cast the operands of an in-place operation
                gates.baddbmm_(state_weight.to(gates), state.to(gates))
            input_gate, forget_gate, cell_gate, output_gate = gates.chunk(4, dim=1)
            cell = torch.addcmul(forget_gate.sigmoid() * cell, input_gate.sigmoid(), cell_gate.tanh())
            state = output_gate.sigmoid() * cell.tanh()
            if (remaining := active_counts[position + 1]) < active_counts[position]:
                state, finished = state.split([remaining, active_counts[position] - remaining], dim=2)
                cell = cell[..., :remaining]
                final_states.append(finished)
        return torch.cat(final_states[::-1], dim=2).flatten(0, 1).T.index_select(0, order.argsort())
