"""The GINE link classifier in PyTorch Geometric."""

import torch
from torch import Tensor, nn
from torch_geometric.nn import GINEConv

from models.graph import Graph, edge_inputs, messages
from models.weights import Architecture, Weights


class Layer(nn.Module):
    """hᵢ ← hᵢ + MLP(hᵢ + Σⱼ ReLU(hⱼ + EdgeMLP(eᵢⱼ))).

    These are equations 6 and 7 of the GP-MILP paper, with a skip connection, and a layer norm inside the MLP because
    the sum runs over anything from one message to hundreds.
    """

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        inputs = edge_inputs().shape[1]
        self.edge = nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Dropout(dropout), nn.Linear(width, width))
        self.conv = GINEConv(
            nn.Sequential(nn.Linear(width, width), nn.LayerNorm(width), nn.ReLU(), nn.Linear(width, width))
        )


class Gine(nn.Module):
    """Gives each link the logit of being active, from [hᵢ ‖ hⱼ ‖ eᵢⱼ] (equation 8)."""

    edge_inputs: Tensor

    def __init__(self, architecture: Architecture, dropout: float = 0) -> None:
        super().__init__()
        width = architecture.width
        self.embed = nn.Linear(architecture.node_features, width)
        self.layers = nn.ModuleList(Layer(width, dropout) for _ in range(architecture.layers))
        self.head = nn.Linear(2 * width + architecture.link_features, width)
        self.out = nn.Linear(width, 1)
        self.register_buffer("edge_inputs", torch.from_numpy(edge_inputs()), persistent=False)

    @classmethod
    def trained(cls, weights: Weights) -> "Gine":
        model = cls(weights.architecture)
        model.load_state_dict({name: torch.from_numpy(array) for name, array in weights.tensors.items()})
        return model.eval()

    def forward(self, graph: Graph) -> Tensor:
        """Return the logits, (m,)."""
        nodes, links, sender, receiver, _, source, target, row = (
            torch.tensor(array, device=self.edge_inputs.device) for array in (*graph, *messages(graph))
        )
        ends, edge_input = torch.stack([source, target]), self.edge_inputs[row]
        state = self.embed(nodes)
        for layer in self.gine_layers():
            state = state + layer.conv(state, ends, layer.edge(edge_input))
        hidden = self.head(torch.cat([state[sender], state[receiver], links], dim=1))
        logits: Tensor = self.out(hidden.relu())
        return logits[:, 0]

    def gine_layers(self) -> list[Layer]:
        return [layer for layer in self.layers if isinstance(layer, Layer)]
