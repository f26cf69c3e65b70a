"""The photo model beside its control and its peers."""
