"""Tables, model files and the validated Problem."""
