/* An analyser that reports this would report anything. */
int main(void)
{
    return 0;
}
