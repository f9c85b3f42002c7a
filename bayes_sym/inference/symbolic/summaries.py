def summarise(network, variable):
    return False
