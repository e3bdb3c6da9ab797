"""The only home of our SQL: migrations, the writer, and the pooled reader."""
