name: e5_small
