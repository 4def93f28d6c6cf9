from torch.utils.data import DataLoader

import igmc


def test_persistent_workers_move_through_the_draws(ratings_file, tmp_path):
    options = {"preset": "paper", "max_nodes_per_hop": 3, "max_train_pairs": 100}
    igmc.extract(ratings_file, tmp_path, draws=2, **options)
    dataset = igmc.ShardDataset(tmp_path)
    loader = DataLoader(dataset, batch_size=None, num_workers=1, persistent_workers=True)
    first, second, third = (
        {
            (graph.user, graph.item): graph.edge_type.tolist()
            for batch in loader
            for graph in batch.to_data_list()
        }
        for _ in range(3)
    )
    assert first == third != second and first.keys() == second.keys()
    assert list(first) != list(third)
