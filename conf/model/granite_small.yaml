name: granite_small
