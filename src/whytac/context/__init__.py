"""An open file and its open proof: locations, holes, goal encoding, and source edits."""
