"""Sample data for the tutorials, which `reasoner sample` writes."""
