def normalised(graph):
    return graph
