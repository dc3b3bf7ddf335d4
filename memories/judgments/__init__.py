"""How memories stand: verdicts on pairs, confirmations, and chains of successors."""
