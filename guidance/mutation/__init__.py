"""Random changes to a case. The result may mean something else, so the oracle vets it."""
